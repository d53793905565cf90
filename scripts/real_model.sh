# shellcheck shell=bash disable=SC2154
# A real small chat model, for the demo, the full tests and the benchmarks. Needs common.sh.

hub_file() { # REPOSITORY FILE TO
  curl --silent --fail --location --connect-timeout 15 --output "$3" \
    "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$2"
}

fetch_real_safetensors() { # FOLDER
  local file
  mkdir -p "$1"
  for file in config.json generation_config.json special_tokens_map.json tokenizer{,_config}.json model.safetensors; do
    hub_file HuggingFaceTB/SmolLM2-135M-Instruct "$file" "$1/$file" || return 1
  done
}

# Ollama converts safetensors, and llama-server loads the blob that it makes. A subshell, so the trap is its own.
convert_real_model() ( # TO QUANTISATION
  work=$(mktemp -d "$cache/convert.XXXXXX")
  trap 'kill "${server:-}" 2>/dev/null || true; rm -rf "$work"' EXIT
  fetch_real_safetensors "$work/source" || exit 1
  need_ollama
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export OLLAMA_HOST=127.0.0.1:$port OLLAMA_MODELS=$work/store OLLAMA_NO_CLOUD=1 HOME=$work
  ollama serve >"$work/log" 2>&1 &
  server=$!
  curl --silent --output /dev/null --noproxy '*' --retry 30 --retry-delay 1 --retry-connrefused "$OLLAMA_HOST"
  echo "FROM $work/source" >"$work/Modelfile"
  ollama create smol -f "$work/Modelfile" >"$work/log" 2>&1 || exit 1
  llama-quantize "$(ollama show smol --modelfile | sed -n 's/^FROM //p')" "$1" "$2" >"$work/log" 2>&1
)

# Sets $real_model, or fails where no hub is in reach.
need_real_model() { # QUANTISATION
  local name=SmolLM2-135M-Instruct-$1.gguf
  real_model=$cache/models/$name
  [[ -e $real_model ]] && return
  need_packages curl ca-certificates
  mkdir -p "$cache/models"
  echo "Fetching SmolLM2-135M-Instruct" >&2
  hub_file bartowski/SmolLM2-135M-Instruct-GGUF "$name" "$real_model.part" ||
    convert_real_model "$real_model.part" "$1" || return 1
  mv "$real_model.part" "$real_model"
}
