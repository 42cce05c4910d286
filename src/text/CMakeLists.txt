find_package(PkgConfig REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.40)

target_sources(ingot PRIVATE added_tokens.cpp alphabet.cpp bpe.cpp byte_level.cpp character_map.cpp decoder.cpp
                             incremental_encoder.cpp normalizer.cpp oniguruma.cpp pattern.cpp post_processor.cpp
                             pre_tokenizer.cpp replacement.cpp token_decoder.cpp token_model.cpp tokenizer.cpp
                             tokenizer_class.cpp tokenizer_config.cpp tokenizer_file.cpp unigram.cpp vocabulary.cpp
                             word_piece.cpp)
target_link_libraries(ingot PRIVATE PkgConfig::PCRE2)
