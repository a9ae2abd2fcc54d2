# The repository names no package mirror. A stock build takes the ones that pip and debootstrap come with, and never
# reads a config file, which may hold a password. A packager sets these two options.

# -I undoes an isolated wheel build's hiding of pip. A Python that has no pip may still have the copy for venvs.
set(ask_pip "import glob, os, sys
sys.path += glob.glob(os.path.dirname(os.__file__) + '/ensurepip/_bundled/pip-*') + glob.glob('/usr/share/python-wheels/pip-*')
from pip._internal.models.index import PyPI
print(PyPI.simple_url)")
set(public_index "")
foreach(python python3 /usr/bin/python3)
  if(NOT public_index)
    execute_process(COMMAND ${python} -I -c "${ask_pip}" OUTPUT_VARIABLE public_index OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
endforeach()

if(NOT DEFINED CUDALAYER_DEFAULT_INDEX_URL)
  if(NOT public_index)
    message(FATAL_ERROR "The default wheel index comes from pip, and there is none. Install pip (ci/packages build), "
                        "or pass -DCUDALAYER_DEFAULT_INDEX_URL=URL; an empty URL builds a tool with no default.")
  endif()
  set(CUDALAYER_DEFAULT_INDEX_URL "${public_index}" CACHE STRING "The wheel index where the user names none")
endif()

if(NOT DEFINED CUDALAYER_DEFAULT_DEBIAN_MIRROR)
  execute_process(COMMAND "${CMAKE_CURRENT_LIST_DIR}/../ci/debian-mirror"
                  OUTPUT_VARIABLE mirror OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT mirror)
    message(WARNING "The default Debian mirror comes from debootstrap, and there is none. The minimal base will come "
                    "from Debian's snapshot archive, which is slow. Install debootstrap (ci/packages build), or pass "
                    "-DCUDALAYER_DEFAULT_DEBIAN_MIRROR=URL.")
  else()
    set(CUDALAYER_DEFAULT_DEBIAN_MIRROR "${mirror}" CACHE STRING "The root above debian/ and debian-security/")
  endif()
endif()
