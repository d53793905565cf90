add_executable(bare_loop bare_loop.cpp)

add_executable(fit_speeds EXCLUDE_FROM_ALL fit_speeds.cpp)
target_link_libraries(fit_speeds PRIVATE analysis)
