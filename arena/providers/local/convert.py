"""Converting SmolLM2's safetensors weights to an 8-bit GGUF file, with NumPy and no PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0


def convert(files: Path, output: Path) -> None:
    config, tokenizer, tokenizer_config = (
        json.loads((files / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(output, "llama", use_temp_file=True)
    add_shape(writer, config)
    add_tokenizer(writer, tokenizer, config)
    writer.add_chat_template(tokenizer_config["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in tensors(files / "model.safetensors"):
        if name.endswith("q_proj.weight"):
            tensor = interleave_halves(tensor, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            tensor = interleave_halves(tensor, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=[".weight"])
        assert new_name, name
        if tensor.ndim == 1:
            writer.add_tensor(new_name, tensor)
        else:
            writer.add_tensor(new_name, gguf.quantize(tensor, EIGHT_BIT), raw_dtype=EIGHT_BIT)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """The safetensors package cannot give bfloat16 to NumPy. It is the upper half of a float32."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry
            first, last = entry["data_offsets"]
            halves = np.asarray(data[start + first : start + last]).view("<u2")
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Within a head, Transformers rotates row i with row i + half; llama.cpp rotates neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
