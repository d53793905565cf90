cmake_minimum_required(VERSION 4.4)
project(tokdyno VERSION 0.1.0 DESCRIPTION "A benchmark lab for local LLMs" LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "tokdyno needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name a newer one in CXX.")
endif()

option(TOKDYNO_TESTS "Build the tests and benchmarks" OFF)
option(TOKDYNO_STATIC "Link everything but glibc in, so that the binary can be copied to another machine" ON)
set(TOKDYNO_SANITIZE "" CACHE STRING "Value of -fsanitize=")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, another checkout or build folder reuses the objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} ${CCACHE})
endif()

set(Boost_USE_STATIC_LIBS ${TOKDYNO_STATIC})
set(OPENSSL_USE_STATIC_LIBS ${TOKDYNO_STATIC})
# Links the named libraries into `target`: their static archives, unless TOKDYNO_STATIC is off.
function(link_libraries_named target)
  foreach(name ${ARGN})
    if(TOKDYNO_STATIC)
      find_library(LIBRARY_${name} lib${name}.a REQUIRED)
    else()
      find_library(LIBRARY_${name} ${name} REQUIRED)
    endif()
    target_link_libraries(${target} PRIVATE ${LIBRARY_${name}})
  endforeach()
endfunction()
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)
# Newer releases of RE2 bring Abseil's libraries with them.
list(FILTER RE2_LIBRARIES INCLUDE REGEX "^(re2|absl_)")
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_path(TOMLPP_INCLUDE toml++/toml.h REQUIRED)
find_path(MUSTACHE_INCLUDE kainjow/mustache.hpp REQUIRED)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC reports these falsely inside std::string and std::optional once they are inlined.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(TOKDYNO_SANITIZE)
  add_compile_options(-fsanitize=${TOKDYNO_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TOKDYNO_SANITIZE})
elseif(TOKDYNO_STATIC)
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections)
endif()

# The files of a unit compile as one translation unit, which parses Boost once for them all. So a file-local name must
# be unique within its unit. scripts/lint checks that each file also compiles by itself.
function(add_sources target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# All of tokdyno but its main().
add_library(core STATIC)
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC Boost::json fmt::fmt-header-only Threads::Threads
                      PRIVATE Boost::url OpenSSL::SSL OpenSSL::Crypto ${CMAKE_DL_LIBS})
link_libraries_named(core sqlite3 utf8proc yaml-cpp ${RE2_LIBRARIES})

# Adds a unit to the library. It takes the files that match, less those that an earlier unit has taken.
function(add_unit name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_SOURCE_DIR}/src/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(REMOVE_ITEM sources ${taken})
  set(taken ${taken} ${sources} PARENT_SCOPE)
  add_library(${name} OBJECT ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PRIVATE src)
  target_link_libraries(${name} PRIVATE Boost::headers fmt::fmt-header-only Threads::Threads OpenSSL::SSL)
  target_sources(core PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

set(taken ${CMAKE_SOURCE_DIR}/src/cli/main.cpp)
# Only this unit pays for CLI11.
add_unit(commands command/*.cpp kinds/*command.cpp cli/*.cpp)
add_unit(eval kinds/eval/*.cpp)
add_unit(kinds kinds/*.cpp)
add_unit(base base/*.cpp)
add_unit(os os/*.cpp)
add_unit(formats formats/*.cpp)
add_unit(net net/*.cpp)
add_unit(record record/*.cpp lab/*.cpp)
add_unit(method figures/*.cpp checks/*.cpp view/*.cpp)
add_unit(host host/*.cpp)
add_unit(engine engine/*.cpp)
add_unit(measure measure/*.cpp report/*.cpp)
add_unit(across across/*.cpp batch/*.cpp)
add_unit(site site/*.cpp)
add_unit(board board/*.cpp calculator/*.cpp)
add_unit(setup sim/*.cpp setup/*.cpp)
target_compile_definitions(os PRIVATE TOKDYNO_VERSION="${PROJECT_VERSION}")
target_include_directories(formats SYSTEM PRIVATE ${TOMLPP_INCLUDE})
target_include_directories(site SYSTEM PRIVATE ${MUSTACHE_INCLUDE})
target_link_libraries(commands PRIVATE CLI11::CLI11)

include(cmake/embed.cmake)
include(cmake/web.cmake)
embed_folder(record data/harmless)
embed_folder(measure data)
embed_folder(kinds data data/known)
embed_folder(eval adapters)
embed_folder(site web/pages ${web_assets})
embed_folder(board data/board data/known)
embed_folder(commands data/completions)

add_executable(tokdyno src/cli/main.cpp)
target_link_libraries(tokdyno PRIVATE core)
include(cmake/install.cmake)

if(TOKDYNO_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
