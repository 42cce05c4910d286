// Prints the text that a GPU would get.
#include <cstdio>
#include <ingot/detail/kernel_file.hpp>

const ingot::KernelFile& good_file_kernels();

int main() { return std::fputs(good_file_kernels().text, stdout) < 0 ? 1 : 0; }
