# The repository names no package mirror. A stock build takes the ones that pip and apt come with;
# a packager sets these two options.

if(NOT DEFINED CUDALAYER_DEFAULT_INDEX_URL)
  # pip's built-in default, never its config files, which may hold a password.
  execute_process(COMMAND python3 -c "from pip._internal.models.index import PyPI; print(PyPI.simple_url)"
                  OUTPUT_VARIABLE index OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT index)
    # An isolated wheel build hides pip from Python, but the copy that venv installs is always there.
    execute_process(COMMAND python3 -c "import ensurepip, glob, os, sys
sys.path += glob.glob(os.path.dirname(ensurepip.__file__) + '/_bundled/pip-*') + glob.glob('/usr/share/python-wheels/pip-*')
from pip._internal.models.index import PyPI; print(PyPI.simple_url)"
                    OUTPUT_VARIABLE index OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(index)
    set(CUDALAYER_DEFAULT_INDEX_URL "${index}" CACHE STRING "The wheel index where the user names none")
  else()
    message(WARNING "No pip found: this build has no default index, so its users must pass --index-url")
  endif()
endif()

if(NOT DEFINED CUDALAYER_DEFAULT_DEBIAN_MIRROR)
  cmake_host_system_information(RESULT distribution QUERY DISTRIB_ID)
  set(mirror "")
  if(distribution STREQUAL "debian")
    execute_process(COMMAND apt-get indextargets --no-release-info --format "$(REPO_URI)"
                    OUTPUT_VARIABLE sources ERROR_QUIET)
    if(sources MATCHES "(https?://)([^/\n]*@)?([^\n]*)/debian/\n")
      set(mirror "${CMAKE_MATCH_1}${CMAKE_MATCH_3}")
    endif()
  endif()
  set(CUDALAYER_DEFAULT_DEBIAN_MIRROR "${mirror}" CACHE STRING "The root above debian/ and debian-security/")
endif()
