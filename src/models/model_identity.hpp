#pragma once

#include <filesystem>
#include <string>

// How a checkpoint and an adapter know the model that they were trained from. Stored files depend on these digests.
namespace ingot::models {

/// The folder snapshots/COMMIT of the Hugging Face cache that a model's folder is, or its file lies in; or else empty.
std::filesystem::path snapshot_of(const std::filesystem::path& model);

/// What a training run keeps beside its weights or its adapter, and the key of `describe_model` in its metadata.
inline constexpr auto checkpoint_file = "checkpoint.safetensors";
inline constexpr auto model_setting = "model";

/// In the metadata of an adapter's weights, which peft does not read.
inline constexpr auto base_digest_key = "ingot_base";

/// Of both ends of each stored tensor, which tell one fine-tuning of a model from another.
std::string digest_of_weights(const std::filesystem::path& folder);

/// The same for an adapter, with its scale.
std::string digest_of_adapter(const std::filesystem::path& folder);

/// A checkpoint's name for a model, with a digest of its config and of its weights, if it has any.
std::string describe_model(const std::filesystem::path& folder, bool has_weights);

/// Throws Error (bad_file), naming both folders, if the adapter's files show that it was trained on other weights.
void require_base_of_adapter(const std::filesystem::path& adapter, const std::filesystem::path& base);

}  // namespace ingot::models
