add_executable(bare_loop bare_loop.cpp)
