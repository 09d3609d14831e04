diffproof:
  image: python:3.12
  resource_group: diffproof-$CI_MERGE_REQUEST_IID
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
  script:
    - apt-get update -q && apt-get install -qy bubblewrap
    - python -I -m venv /tmp/diffproof
    - /tmp/diffproof/bin/pip install -q git+https://gitlab.example.com/OWNER/diffproof.git@COMMIT
    # Install the project's dependencies here.
    - /tmp/diffproof/bin/diffproof ci
