#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/fields.hpp"
#include "server/task.hpp"

// Each reads the fields that shape only the reply, such as "stream".
namespace ingot::server {

/// The "namespace" and "name" of each function that has both, by the one name that the model knows.
using NamespacedTools = std::map<std::string, Json>;

std::unique_ptr<ReplyWriter> chat_writer(Body& body, const Served& served, const Task& task);
std::unique_ptr<ReplyWriter> completion_writer(Body& body, const Served& served, const Task& task,
                                               const std::vector<std::string>& prompts);
std::unique_ptr<ReplyWriter> llama_writer(Body& body, const Served& served, const Task& task);
std::unique_ptr<ReplyWriter> response_writer(Body& body, const Served& served, NamespacedTools namespaced);
std::unique_ptr<ReplyWriter> message_writer(Body& body, const Served& served, const Task& task);

}  // namespace ingot::server
