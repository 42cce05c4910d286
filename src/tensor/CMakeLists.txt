target_sources(ingot PRIVATE conversion.cpp element_type.cpp quantized.cpp shape.cpp storage.cpp tensor.cpp
                             weight_range.cpp)
