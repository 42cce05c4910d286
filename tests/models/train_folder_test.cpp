// What training and saving write into a folder, and what they leave alone.
#include "models/trainer.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;

/// Adds a template and edits the other files, and returns them all.
std::map<std::string, std::string> edit_settings(const fs::path& folder) {
  std::map<std::string, std::string> files{{"chat_template.jinja", "{{ messages[0].content }}"},
                                           {"tokenizer_config.json", R"({"eos_token": "<s>"})"}};
  for (const char* name : {"config.json", "adapter_config.json", "generation_config.json"}) {
    if (!exists(folder / name)) continue;
    Json settings = read_json(folder / name);
    settings["max_new_tokens"] = 0;
    files[name] = settings.dump();
  }
  for (const auto& [name, contents] : files) write_file(folder / name, contents);
  return files;
}

TEST_F(Train, NeverOverwritesAFolderOrAnEarlierRun) {
  run();
  const auto finished = files_of(options_.out);
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "earlier run"));
  EXPECT_THAT([&] { TrainableModel::load(model_.path()).save(options_.out); }, fails(ErrorCode::bad_file, "a run"));
  EXPECT_TRUE(files_of(options_.out) == finished);
  options_.resume = true;
  std::filesystem::remove(options_.out / "checkpoint.safetensors");
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "no checkpoint"));

  options_.out = model_.path();
  const auto foreign = files_of(model_.path());
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "the folder of the model"));
  options_.out = scratch_.path();
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "did not write it"));
  EXPECT_THAT([&] { TrainableModel::load(model_.path()).save(model_.path()); },
              fails(ErrorCode::bad_file, "did not write it"));
  EXPECT_TRUE(files_of(model_.path()) == foreign);
}

TEST_F(Train, KeepsASecondRunOutOfItsFolder) {
  options_.steps = 1;
  run([&](const TrainingStep& /*step*/) { EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "another run")); });
}

TEST_F(Train, KeepsWhatTheUserAddedOrEditedWhenItResumes) {
  options_.resume = true;
  for (const auto lora : {std::optional<LoraOptions>{}, std::optional{LoraOptions{2}}}) {
    for (const bool has_empty_mark : {false, true}) {  // As release 0.1 left it.
      loading_.lora = lora;
      options_.steps = 2;
      results_on("data.txt", counting_text(60));
      if (has_empty_mark) write_file(options_.out / ".ingot", "");
      const auto edited = edit_settings(options_.out);
      for (const std::int64_t steps : {3, 4}) {
        options_.steps = steps;
        EXPECT_EQ(run().size(), steps);
        EXPECT_THAT(files_of(options_.out), testing::IsSupersetOf(edited));
      }
    }
  }
}

TEST_F(Train, RenewsTheCopiesThatTheUserLeftAlone) {
  write_file(model_ / "chat_template.jinja", "old");
  write_file(model_ / "special_tokens_map.json", "{}");
  run();
  write_file(model_ / "chat_template.jinja", "new");
  fs::remove(model_ / "special_tokens_map.json");
  fs::remove(options_.out / "tokenizer.json");
  options_.resume = true;
  run();
  EXPECT_EQ(read_file(options_.out / "chat_template.jinja"), "new");
  EXPECT_FALSE(exists(options_.out / "special_tokens_map.json"));
  EXPECT_EQ(read_file(options_.out / "tokenizer.json"), read_file(model_ / "tokenizer.json"));
}

TEST_F(Train, CopiesEveryTemplateOfTheModel) {
  const std::array names{"chat_template.json", "additional_chat_templates/default.jinja",
                         "additional_chat_templates/rag.jinja", "processor_config.json"};
  for (const char* name : names) write_file(model_ / name, R"({"chat_template": "a"})");
  run();
  for (const char* name : names) EXPECT_EQ(read_file(options_.out / name), read_file(model_ / name));
}

TEST_F(Train, ReplacesNoDataByAnyPathOrLink) {
  run();
  options_.resume = true;
  create_directory_symlink(options_.out, scratch_ / "link");
  for (const char* name : {"loss.csv", "loss.svg", "data.ingot-partial"}) {
    write_file(options_.out / name, counting_text(60));
    const auto before = files_of(options_.out);
    create_symlink(options_.out / name, scratch_ / name);
    for (const fs::path& data : {options_.out / name, scratch_ / "link" / name, scratch_ / name}) {
      options_.data = data;
      EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, name, "it is the data"));
    }
    EXPECT_TRUE(files_of(options_.out) == before);
  }
}

TEST_F(Train, ReplacesNoFileOfItsModel) {
  run();
  options_.resume = true;
  const auto before = files_of(options_.out);
  create_directory_symlink(options_.out, scratch_ / "link");
  EXPECT_THAT([&] { train(TrainableModel::load(scratch_ / "link", loading_), options_); },
              fails(ErrorCode::bad_file, "the folder of the model"));
  fs::remove(model_ / "model.safetensors");
  create_symlink(options_.out / "model.safetensors", model_ / "model.safetensors");
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "a file of the model"));
  EXPECT_TRUE(files_of(options_.out) == before);
}

TEST(SavedModel, KeepsWhatTheUserAddedOrEditedWhenItIsSavedAgain) {
  const ModelFolder source;
  const TemporaryFolder out;
  const TrainableModel model = TrainableModel::load(source.path());
  model.save(out.path());
  const auto edited = edit_settings(out.path());
  model.save(out.path());
  TrainableModel::load(out.path()).save(out.path());
  EXPECT_THAT(files_of(out.path()), testing::IsSupersetOf(edited));
}

TEST(SavedModel, GivesWayToAnotherModelUnlessItsFilesWereEdited) {
  const ChatModelFolder first;
  const ModelFolder second{"gpt2"};
  const TemporaryFolder out;
  TrainableModel::load(first.path()).save(out.path());
  TrainableModel::load(second.path()).save(out.path());
  EXPECT_FALSE(LanguageModel::load(out.path()).chat_template());
  EXPECT_EQ(read_file(out / "tokenizer.json"), read_file(second / "tokenizer.json"));

  edit_settings(out.path());
  const auto before = files_of(out.path());
  EXPECT_THAT([&] { TrainableModel::load(first.path()).save(out.path()); },
              fails(ErrorCode::bad_file, "chat_template.jinja", "your edits"));
  EXPECT_TRUE(files_of(out.path()) == before);
}

}  // namespace
}  // namespace ingot::test
