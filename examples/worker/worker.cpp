// Keeps a chat model off the main thread, as an application with a window would. The main thread shows the progress
// and the text, cancels one reply, and has another written again with some tokens masked.
// Usage: worker [MODEL_FOLDER]
#include <chrono>
#include <future>
#include <ingot/ingot.hpp>
#include <iostream>
#include <limits>
#include <mutex>
#include <utility>

namespace {

using namespace std::chrono_literals;

/// Runs one job at a time on another thread, and shows what it writes.
class Worker {
 public:
  /// The main thread's event loop, until the job ends. It cancels a job that has written `patience` bytes.
  template <class Job>
  auto run(Job job, std::size_t patience = std::numeric_limits<std::size_t>::max()) {
    cancellation_.reset();
    auto result = std::async(std::launch::async, job);
    std::size_t shown = 0;
    for (bool done = false; !done;) {
      done = result.wait_for(20ms) == std::future_status::ready;
      const std::string text = take_text();
      std::cout << text << std::flush;
      shown += text.size();
      if (shown >= patience) cancellation_.cancel();
    }
    return result.get();  // Throws what the job threw.
  }

  /// For a job's calls, whose callbacks run on its thread.
  ingot::Monitor monitor() {
    const auto on_progress = [this](const ingot::Progress& progress) {
      if (progress.stage == "generate" || progress.total == 0) return;
      const std::uint64_t quarters = 4 * progress.done / progress.total;
      const std::string note = std::string{progress.stage} + ' ' + std::to_string(25 * quarters) + "%\n";
      if (std::exchange(last_note_, note) != note) write(note);
    };
    return {.on_progress = on_progress, .cancellation = &cancellation_};
  }

  void write(std::string_view text) {
    const std::scoped_lock lock{mutex_};
    text_ += text;
  }

 private:
  std::string take_text() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(text_, {});
  }

  ingot::Cancellation cancellation_;
  std::string last_note_;  ///< The job's alone.
  std::mutex mutex_;
  std::string text_;
};

/// For `on_logits`: forbids the tokens that have any of these characters.
auto mask_of(const ingot::Tokenizer& tokenizer, std::string_view characters) {
  std::vector<ingot::TokenId> masked;
  for (ingot::TokenId token = 0; token < tokenizer.size(); ++token) {
    if (tokenizer.bytes(token).find_first_of(characters) != std::string_view::npos) masked.push_back(token);
  }
  return [masked](const ingot::TokenChoice& choice) {
    for (const ingot::TokenId token : masked) choice.logits[token] = -std::numeric_limits<float>::infinity();
  };
}

}  // namespace

int main(int argc, char** argv) try {
  Worker worker;
  const ingot::Monitor monitor = worker.monitor();
  const auto show = [&](const ingot::Token& token) { worker.write(token.text); };

  const ingot::LanguageModel model = worker.run([&] {
    const std::filesystem::path folder =
        argc > 1 ? argv[1] : ingot::pull("HuggingFaceTB/SmolLM2-135M-Instruct", {.monitor = monitor});
    return ingot::LanguageModel::load(folder, {.monitor = monitor});
  });
  ingot::Chat chat{model};

  std::cout << "\nA reply that has no end token, until it is cancelled:\n";
  try {
    const ingot::GenerateOptions endless{.end_tokens = std::vector<ingot::TokenId>{}, .monitor = monitor};
    worker.run([&] { return chat.send("Write a story about a blacksmith.", endless, show); }, /*patience=*/100);
  } catch (const ingot::Error& error) {
    if (error.code() != ingot::ErrorCode::cancelled) throw;
    std::cout << "\nCancelled, which leaves " << chat.messages().size() << " messages.";
  }

  const std::string question = "What is the capital of France?";
  std::cout << "\n\n" << question << '\n';
  ingot::GenerateOptions options{.max_tokens = 16, .monitor = monitor};
  worker.run([&] { return chat.send(question, options, show); });

  std::cout << "\n\nAnother reply, without the letter P:\n";
  chat.messages().pop_back();
  options.on_logits = mask_of(model.tokenizer(), "Pp");
  worker.run([&] { return chat.reply(options, show); });
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
