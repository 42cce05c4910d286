#pragma once

// What the manual's examples take for granted. They are compiled and never linked, so nothing here is defined.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <ingot/ingot.hpp>
#include <iostream>
#include <string>
#include <vector>

namespace prelude {

extern const ingot::Device device;
extern const ingot::Stream stream, first, second;
extern const ingot::Buffer x, y, staging;
extern const ingot::Kernel saxpy;
extern const std::uint32_t n;
extern const std::string text, opencl_c;
const ingot::KernelFile& tiles_kernels();
void run_the_work();

extern const ingot::Tensor images, labels;
extern const ingot::Parameters parameters;
extern const ingot::Mlp net;

extern const std::filesystem::path folder;
extern const ingot::LanguageModel model;
extern const ingot::Tokenizer tokenizer;

}  // namespace prelude
