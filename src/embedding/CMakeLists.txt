target_sources(ingot PRIVATE embedder.cpp packed_runner.cpp pooling.cpp reranker.cpp sentence_files.cpp text_model.cpp)
