ingot_add_test(nn SOURCES attention_test.cpp finite_weights_test.cpp layers_test.cpp LIBRARIES ingot model_support)

# The data is a Debian package, and a sanitizer would take minutes over it.
if(LINUX AND NOT tests_are_sanitized)
  foreach(activation gelu swiglu)
    set(name Example.Reaches88PercentOnFashionMnistWith_${activation})
    add_test(NAME ${name} COMMAND fashion_mnist --device cpu --activation ${activation} --out ${activation}.safetensors)
    set_tests_properties(${name} PROPERTIES LABELS example PROCESSORS 2
                                            PASS_REGULAR_EXPRESSION "epoch 10: .*test accuracy: (8[89]|9[0-9])")
  endforeach()
endif()
