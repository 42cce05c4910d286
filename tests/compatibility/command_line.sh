#!/usr/bin/env bash
# Every command and flag, and the keys of their JSON. usage: command_line.sh SCRATCH SAVED INGOT
set -euo pipefail
cd "$1"
model=$2/model text=$2/text.txt ingot=$3
common=(--device cpu --threads 1 --context 32 --weights f32 --json)
sampling=(--max-tokens 2 --temperature 0.8 --top-k 5 --top-p 0.9 --min-p 0.1 --repetition-penalty 1.1 --seed 1)
talking=(--system s --messages messages.json --variables '{}')
echo '[{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]' >messages.json
echo short >prompt.txt

# gives "KEYS" ARGUMENTS...
gives() {
  local key output
  output=$("$ingot" "${@:2}")
  for key in $1; do
    [[ $output == *"\"$key\":"* ]] || { echo "ingot ${*:2}: no $key in $output" >&2 && exit 1; }
  done
}

# ends_with STATUS ARGUMENTS...
ends_with() {
  local status=0
  "$ingot" "${@:2}" >/dev/null 2>&1 || status=$?
  ((status == $1)) || { echo "ingot ${*:2}: status $status" >&2 && exit 1; }
}

gives "devices id name total_memory unavailable" devices --json
gives "text tokens finish_reason" run "$model" a --raw --trace trace.json "${common[@]}" "${sampling[@]}"
gives "text tokens finish_reason" run "$model" --file prompt.txt --exact "${common[@]}" "${sampling[@]}" "${talking[@]}"
printf '"""a\n"""\n/retry\n/clear\n/help\n/exit\n' |
  gives "text tokens finish_reason" chat "$model" "${common[@]}" "${sampling[@]}" "${talking[@]}"
gives ids tokenize "$model" --file "$text" --exact "${common[@]}"
gives ids tokenize "$model" --messages messages.json --json
gives "perplexity loss kl tokens" eval "$model" --file "$text" --exact --against f32 --trace trace.json "${common[@]}"
gives perplexity eval "$model" --ids 1,2,3 --logits logits.safetensors --json --weights q4
gives "prompt_tokens_per_second generated_tokens_per_second sampled_tokens_per_second load_seconds peak_buffer_bytes
  ceiling_operations_per_second ceiling_bytes_per_second prompt_share generated_share sampled_share" \
  bench "$model" --random-weights --prompt 4 --generate 2 --sample 2 --depth 2 --repeat 1 --no-ceilings \
  --trace trace.json "${common[@]}"
gives "weight_bytes cache_bytes workspace_bytes" inspect "$model" "${common[@]}"
gives "version device name driver passed failed skipped" \
  selftest --device cpu --only dialect. --quick --verbose --trace trace.json --json
gives "losses first_held_out_loss held_out_loss" train "$model" --data "$text" --out out --steps 2 --batch 1 \
  --accumulate 2 --learning-rate 0.01 --warmup 1 --weight-decay 0 --clip 1 --no-dropout --seed 1 --lora 2 \
  --save-every 1 --resume "${common[@]}"
ends_with 0 run out a --max-tokens 1 --weights q8
ends_with 0 run "$model" a --max-tokens 1 --weights bf16
ends_with 0 chat "$model" <<</quit
ends_with 0 --version
ends_with 1 pull "not a name" --revision main --update --json
ends_with 2 run --no-such-flag
