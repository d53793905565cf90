find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

add_executable(unit_tests)
add_sources(unit_tests unit/*.cpp)
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(unit_tests PRIVATE core GTest::gmock ${RAPIDCHECK})

# Loaded through LD_LIBRARY_PATH, as the real one would be. The old driver lacks the newer functions.
foreach(driver new old)
  add_library(fake_nvml_${driver} SHARED fakes/nvml.cpp)
  target_include_directories(fake_nvml_${driver} PRIVATE ../src)
  set_target_properties(fake_nvml_${driver} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fake_nvml/${driver})
endforeach()
target_compile_definitions(fake_nvml_old PRIVATE OLD_DRIVER)

# For scripts/fuzz. Other builds only compile them, so that they cannot fall behind.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(file ${fuzz_targets})
  get_filename_component(name ${file} NAME_WE)
  add_library(fuzz_${name}_object OBJECT ${file})
  target_compile_options(fuzz_${name}_object PRIVATE -O0)
  target_link_libraries(fuzz_${name}_object PUBLIC core)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_object -fsanitize=fuzzer)
endforeach()
