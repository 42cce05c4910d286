target_sources(ingot PRIVATE
  chat.cpp chooser.cpp constraint.cpp core.cpp engine.cpp generated_text.cpp generator.cpp language_model.cpp
  model_location.cpp pacer.cpp page_list.cpp pool_plan.cpp prefix_tree.cpp reply.cpp request.cpp runner.cpp scheduler.cpp
  sequence.cpp state_memory.cpp state_pool.cpp step_inputs.cpp drafting/draft_model.cpp drafting/drafter.cpp
  drafting/guesses.cpp drafting/lookup.cpp drafting/step_costs.cpp)
