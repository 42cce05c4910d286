target_sources(ingot PRIVATE conversion.cpp element_type.cpp shape.cpp storage.cpp tensor.cpp weight_range.cpp
                             formats/encoded_rows.cpp formats/layout.cpp formats/rotation.cpp)
