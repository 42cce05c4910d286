target_sources(ingot PRIVATE decoder.cpp decoder_settings.cpp families.cpp
                             bert.cpp gemma3.cpp gemma4.cpp gpt2.cpp gpt_oss.cpp granite.cpp lfm2.cpp llama.cpp
                             mistral.cpp phi3.cpp qwen.cpp qwen3_5.cpp smollm3.cpp)
