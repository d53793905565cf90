#include <gmock/gmock.h>

#include "os/child.hpp"

int main(int argc, char** argv) {
  // A test that starts a child has this program as its watchdog.
  const std::array jobs{&tokdyno::kEndChild};
  if (const auto status = tokdyno::run_if_watchdog({argv + 1, argv + argc}, jobs)) return *status;
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
