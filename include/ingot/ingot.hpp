#pragma once

// All of Ingot::ingot: tensors, layers and language models, and the runtime below them.

#include <ingot/attention.hpp>
#include <ingot/ceilings.hpp>
#include <ingot/chat.hpp>
#include <ingot/chat_template.hpp>
#include <ingot/config.hpp>
#include <ingot/custom_op.hpp>
#include <ingot/embedding.hpp>
#include <ingot/engine.hpp>
#include <ingot/experts.hpp>
#include <ingot/grammar.hpp>
#include <ingot/hub.hpp>
#include <ingot/language_model.hpp>
#include <ingot/layers.hpp>
#include <ingot/losses.hpp>
#include <ingot/merge.hpp>
#include <ingot/model.hpp>
#include <ingot/model_location.hpp>
#include <ingot/ops.hpp>
#include <ingot/optimizer.hpp>
#include <ingot/parameters.hpp>
#include <ingot/program.hpp>
#include <ingot/quantize.hpp>
#include <ingot/recurrent.hpp>
#include <ingot/runtime.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/sampler.hpp>
#include <ingot/sequence.hpp>
#include <ingot/tape.hpp>
#include <ingot/tensor.hpp>
#include <ingot/text_file.hpp>
#include <ingot/tokenizer.hpp>
#include <ingot/trainable_model.hpp>
#include <ingot/training.hpp>
