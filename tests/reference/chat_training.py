"""Writes tests/data/training/chats: conversations, an adapter, and the losses of training it further with peft.

The template marks the assistant's part, so `transformers` itself says which tokens count.
"""

import json
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoTokenizer

from training import DATA, STEPS, fresh, share_of_rate

OUT = DATA / "chats"
TEMPLATE = r"""{% if tools %}{{ '<|im_start|>system\n' ~ tools | tojson ~ '<|im_end|>\n' }}{% endif %}
{%- for m in messages %}{{ '<|im_start|>' ~ m.role ~ '\n' }}
{%- if m.role == 'assistant' %}{% generation %}{{ m.content or '' }}
{%- for call in m.tool_calls %}{{ '<tool_call>\n' ~ call.function | tojson ~ '\n</tool_call>' }}{% endfor %}
{{- '<|im_end|>' }}{% endgeneration %}{% else %}{{ m.content ~ '<|im_end|>' }}{% endif %}{{ '\n' }}
{%- endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}
"""


def turns(*texts: str) -> list[dict[str, Any]]:
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


TOOL = {"name": "melt", "description": "Heats a metal", "parameters": {"type": "object", "properties": {}}}
CALL = {"type": "function", "function": {"name": "melt", "arguments": {"what": "tin", "degrees": 232}}}
TRAINED: list[dict[str, Any]] = [
    {"messages": [{"role": "system", "content": "Be brief."}, *turns("Is tin soft?", "Yes.", "And iron?", "No.")]},
    {"prompt": "Why does iron rust?", "completion": "It takes oxygen from wet air, slowly."},
    {"messages": turns("Name a café.", "The Forge 🔥", "Thanks"), "source": "made up"},
    {
        "messages": [
            *turns("Melt the tin."),
            {"role": "assistant", "content": "", "tool_calls": [CALL]},
            {"role": "tool", "content": "done"},
            {"role": "assistant", "content": "It is liquid."},
        ],
        "tools": [{"type": "function", "function": TOOL}],
    },
]
HELD_OUT: list[dict[str, Any]] = [
    {"messages": turns("Is lead soft?", "Yes, very.")},
    {"messages": turns("Gold?", "No.")},
]


def batch_of(records: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    tokenizer = AutoTokenizer.from_pretrained(DATA.parent / "tokenizers" / "qwen")
    rows = [
        tokenizer.apply_chat_template(
            record.get("messages") or turns(record["prompt"], record["completion"]),
            tools=record.get("tools"),
            chat_template=TEMPLATE,
            return_dict=True,
            return_assistant_tokens_mask=True,
        )
        for record in records
    ]
    ids, seen, counted = (
        torch.nn.utils.rnn.pad_sequence([torch.tensor(row[key]) for row in rows], batch_first=True)
        for key in ("input_ids", "attention_mask", "assistant_masks")
    )
    return {"input_ids": ids, "attention_mask": seen, "labels": ids.masked_fill(counted == 0, -100)}


def main() -> None:
    torch.manual_seed(2)
    settings = LoraConfig(r=3, lora_alpha=5, use_rslora=True, target_modules="all-linear", task_type="CAUSAL_LM")
    model = get_peft_model(fresh("qwen2"), settings).eval()
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    for parameter in trained:
        parameter.data.normal_(0, 0.05)
    model.save_pretrained(OUT)
    (OUT / "README.md").unlink()
    config = json.loads((OUT / "adapter_config.json").read_text())
    config |= {"base_model_name_or_path": "qwen2", "target_modules": sorted(config["target_modules"])}
    (OUT / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n")
    (OUT / "chat_template.jinja").write_text(TEMPLATE)
    for name, records in {"trained": TRAINED, "held_out": HELD_OUT}.items():
        (OUT / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    optimizer = torch.optim.AdamW(trained, lr=0.01, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
    batch, losses = batch_of(TRAINED), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    expected = {"losses": losses, "held_out_loss": model(**batch_of(HELD_OUT)).loss.item()}
    (OUT / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
