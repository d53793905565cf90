#include "kinds/eval/grading/answers.hpp"

#include "kinds/eval/grading/written_numbers.hpp"
#include "support.hpp"

using namespace tokdyno;

FUZZ(answer) {
  require(!boxed_integer(answer) || last_boxed(answer));
  require(last_choice(answer, 'D') <= 'D');
  stated_numbers(stated_answer(answer), '.');
}
