// The same through nvcc, which must be given C++20.
#include "spellings.cpp"
