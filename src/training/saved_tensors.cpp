#include "training/saved_tensors.hpp"

#include <fmt/core.h>

#include <ingot/ops.hpp>
#include <ingot/stream.hpp>

namespace ingot::training {

std::map<std::string, std::vector<std::string>> parts_to_save(const std::set<std::string>& names) {
  std::map<std::string, std::vector<std::string>> saved;
  for (const std::string& name : names) saved[name] = {name};
  for (const std::string& name : names) {
    if (!name.ends_with(".experts.down_proj")) continue;
    const std::string scope = name.substr(0, name.rfind('.'));
    const auto part_of = [&](int expert, const char* kind) {
      return fmt::format("{}.{}.{}.weight", scope, expert, kind);
    };
    for (int expert = 0; names.contains(part_of(expert, "gate_proj")); ++expert) {
      for (const char* kind : {"gate_proj", "up_proj"})
        saved.erase(saved[scope + ".gate_up_proj"].emplace_back(part_of(expert, kind)));
    }
  }
  return saved;
}

Tensor join_parts(const std::vector<std::string>& parts, const std::function<Tensor(const std::string&)>& read) {
  Tensor first = read(parts.front());
  if (parts.size() == 1) return first;
  Tensor stack =
      Tensor::empty({std::ssize(parts) / 2, 2 * first.shape()[0], first.shape()[1]}, first.type(), Device::cpu());
  const std::size_t bytes = first.buffer().size();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Tensor part = convert(i == 0 ? first : read(parts[i]), first.type()).to(Device::cpu());
    Stream::current(Device::cpu()).copy(stack.buffer().slice(i * bytes, bytes), part.buffer());
  }
  return stack;
}

}  // namespace ingot::training
