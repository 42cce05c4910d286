target_sources(ingot PRIVATE allocation.cpp calibration_text.cpp layerwise.cpp moments.cpp quantize.cpp sensitivity.cpp
                             working_model.cpp)
