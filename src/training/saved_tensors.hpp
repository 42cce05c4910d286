#pragma once

#include <functional>
#include <ingot/tensor.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

// A GGUF file has its experts' gates apart from their up-projections, but `transformers` wants the two in one stack.
namespace ingot::training {

/// The name of each tensor to save, with those of the model's tensors that make it, in order. Most have one.
std::map<std::string, std::vector<std::string>> parts_to_save(const std::set<std::string>& names);

/// A stack is in the host's memory, and has the type of its first part.
Tensor join_parts(const std::vector<std::string>& parts, const std::function<Tensor(const std::string&)>& read);

}  // namespace ingot::training
