target_sources(ingot PRIVATE decoder.cpp decoder_settings.cpp families.cpp
                             gemma3.cpp gpt2.cpp llama.cpp mistral.cpp qwen.cpp)
