// Makes an operation from its name and its named arguments.
#pragma once

#include <memory>

#include "api/c/arguments.hpp"
#include "gridlerp/operation.hpp"

namespace gridlerp::c {

std::unique_ptr<const Operation> make_operation(std::string_view name, const ConstView& data,
                                                Arguments& given);

}  // namespace gridlerp::c
