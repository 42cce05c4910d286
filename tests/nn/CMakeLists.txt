ingot_add_test(nn SOURCES attention_test.cpp finite_weights_test.cpp layers_test.cpp LIBRARIES ingot model_support)

# The data is a Debian package, and a sanitizer would take minutes over it.
if(LINUX AND NOT tests_are_sanitized)
  foreach(activation gelu swiglu)
    ingot_add_output_test(Example.Reaches88PercentOnFashionMnistWith_${activation}
                          COMMAND $<TARGET_FILE:fashion_mnist> --device cpu --activation ${activation}
                                  --out ${activation}.safetensors
                          PRINTS "epoch 10: .*test accuracy: (8[89]|9[0-9])" PROPERTIES LABELS example PROCESSORS 2)
  endforeach()
endif()
