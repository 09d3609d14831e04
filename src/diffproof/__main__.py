from diffproof.cli.main import main

main()
