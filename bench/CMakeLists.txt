add_executable(bare_loop bare_loop.cpp)

add_executable(fit_speeds fit_speeds.cpp)
target_link_libraries(fit_speeds PRIVATE core)
