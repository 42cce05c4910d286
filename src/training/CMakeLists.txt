target_sources(ingot PRIVATE
  conversations.cpp data_file.cpp dataset.cpp dialogue.cpp dialogue_encoder.cpp document_encoder.cpp json_records.cpp
  loss_curve.cpp merge.cpp output_folder.cpp run_folder.cpp saved_run.cpp saved_tensors.cpp settings_files.cpp stepper.cpp
  text_buffer.cpp token_store.cpp tokenized_data.cpp train.cpp trainable_model.cpp training_schedule.cpp
  windows.cpp)
