"""A patch may not edit the tests or the settings of any ecosystem that has a runner."""

import pytest

from diffproof.git.patch import Edit
from diffproof.testing.protected_files import find_objections

TESTS = """
    app/src/test/java/a/Helper.java src/integrationTest/kotlin/Helper.kt src/it/java/CartIT.java
    src/testFixtures/java/Carts.java spec/spec_helper.rb gems/a/spec/support/carts.rb
    Tests/bootstrap.php ext/cart.phpt cart_unittest.cc test.c unittests/main.cpp t/cart.t
"""
SETTINGS = """
    pom.xml mvnw .mvn/maven.config gradlew settings.gradle.kts gradle/checks.gradle
    gradle.properties gradle/libs.versions.toml gradle/wrapper/gradle-wrapper.properties
    buildSrc/src/main/kotlin/Checks.kt src/main/resources/junit-platform.properties testng.xml
    .rspec .rspec-local Rakefile Gemfile gems.rb .bundle/config bin/rspec phpunit.dist.xml
    phpunit.xml.dist composer.json vendor/bin/phpunit lib/CMakeLists.txt cmake/Checks.cmake
    CMakePresets.json GNUmakefile Makefile.am
"""
SOURCES = """
    src/main/java/a/Contest.java src/latest/java/A.java src/it/messages.js lib/rspec/cart.rb
    lib/rspec.rb src/Cart.php src/makefile.c cart.c
"""


def object_to(path):
    return "".join(find_objections([Edit.of(path, None, None, b"x\n")], [], [], ["gems/a/.rspec"]))


@pytest.mark.parametrize("path", TESTS.split())
def test_a_patch_may_not_touch_a_test(path):
    assert "is a test" in object_to(path)


@pytest.mark.parametrize("path", SETTINGS.split())
def test_a_patch_may_not_touch_settings(path):
    assert "configuration" in object_to(path)


@pytest.mark.parametrize("path", SOURCES.split())
def test_a_patch_may_touch_source_code(path):
    assert object_to(path) == ""
