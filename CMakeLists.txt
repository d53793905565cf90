cmake_minimum_required(VERSION 3.25)
project(tokdyno VERSION 0.1.0 LANGUAGES CXX)

option(TOKDYNO_TESTS "Build the tests and benchmarks" OFF)
set(TOKDYNO_SANITIZE "" CACHE STRING "Value of -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Everything but glibc is linked in, so the binary can be copied to another machine.
set(Boost_USE_STATIC_LIBS ON)
set(OPENSSL_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_path(TOMLPP_INCLUDE toml++/toml.h REQUIRED)
find_path(MUSTACHE_INCLUDE kainjow/mustache.hpp REQUIRED)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -ffunction-sections -fdata-sections
                    -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC reports these falsely inside std::string and std::optional once they are inlined.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(TOKDYNO_SANITIZE)
  add_compile_options(-fsanitize=${TOKDYNO_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TOKDYNO_SANITIZE})
else()
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,-z,pack-relative-relocs)
endif()

# Each folder is one translation unit, which parses Boost once for all its files.
function(add_folder target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# A layer may use only the layers before it.
set(below Boost::json fmt::fmt-header-only Threads::Threads)
foreach(layer base formats net record analysis host engine measure eval report site sim workflow)
  add_library(${layer} STATIC)
  add_folder(${layer} src/${layer})
  target_include_directories(${layer} PUBLIC src)
  target_link_libraries(${layer} PUBLIC ${below})
  set(below ${layer})
endforeach()
target_compile_definitions(base PRIVATE TOKDYNO_VERSION="${PROJECT_VERSION}")
target_link_libraries(base PRIVATE OpenSSL::Crypto)
target_link_libraries(net PRIVATE Boost::url OpenSSL::SSL)
target_include_directories(formats SYSTEM PRIVATE ${TOMLPP_INCLUDE})
target_include_directories(site SYSTEM PRIVATE ${MUSTACHE_INCLUDE})
target_link_libraries(host PRIVATE ${CMAKE_DL_LIBS})

include(cmake/embed.cmake)
embed_folder(measure data)
embed_folder(eval adapters)
include(cmake/web.cmake)
embed_folder(site web/pages ${web_assets})

add_executable(tokdyno)
add_folder(tokdyno src/cli)
target_link_libraries(tokdyno PRIVATE workflow CLI11::CLI11)
install(TARGETS tokdyno)

if(TOKDYNO_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
