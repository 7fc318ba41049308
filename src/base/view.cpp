#include "gridlerp/types/view.hpp"

#include "gridlerp/types/message.hpp"

namespace gridlerp {

void check_element_count(Index count, const Shape& shape) {
  if (shape.elements() == count) return;
  fail("shape ", to_string(shape), " has ", shape.elements(), " elements, but the array has ",
       count);
}

std::vector<double> join_rows(std::initializer_list<std::initializer_list<double>> rows) {
  std::vector<double> numbers;
  for (const std::initializer_list<double> row : rows) {
    if (row.size() != rows.begin()->size())
      fail("a row has ", row.size(), " numbers, but the first has ", rows.begin()->size());
    numbers.insert(numbers.end(), row);
  }
  return numbers;
}

}  // namespace gridlerp
