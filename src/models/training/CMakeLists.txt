target_sources(ingot PRIVATE
  course.cpp data_file.cpp loss_curve.cpp output_folder.cpp saved_run.cpp stepper.cpp token_store.cpp
  train.cpp trainable_model.cpp)
