#include "kinds/eval/grading/answers.hpp"

#include "support.hpp"

using namespace tokdyno;

FUZZ(answer) {
  require(!boxed_integer(answer) || last_boxed(answer));
  require(last_choice(answer, 'D') <= 'D');
  stated_number(answer);
}
