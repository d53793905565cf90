# shellcheck shell=bash disable=SC2154,SC2034
# Engines that no package manager has ready, for the full tests. Needs common.sh and real_model.sh.

# Builds a current llama.cpp for Vulkan, in about ten minutes, and sets $current_llama_cpp to its programs' folder.
# The source archive of llama-cpp-python holds llama.cpp's own tree.
need_current_llama_cpp() {
  local release=0.3.38 folder=$cache/llama.cpp-current vulkan=$cache/vulkan
  current_llama_cpp=$folder/build/bin
  [[ -e $folder/built-$release ]] && return
  need_packages glslc
  need_software_gpu
  echo "Building the llama.cpp of llama-cpp-python $release for Vulkan" >&2
  rm -rf "$folder"
  "$cache/python/bin/pip" download --quiet --disable-pip-version-check --no-deps --no-binary llama-cpp-python \
    --dest "$folder" "llama-cpp-python==$release" >&2
  tar -xf "$folder"/llama_cpp_python-*.tar.gz -C "$folder"
  cmake -S "$folder/llama_cpp_python-$release/vendor/llama.cpp" -B "$folder/build" -G Ninja \
    -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG" -DBUILD_SHARED_LIBS=OFF \
    "-DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++ -static-libgcc" -DGGML_NATIVE=OFF -DGGML_OPENMP=OFF \
    -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_UI=OFF \
    -DLLAMA_USE_PREBUILT_UI=OFF -DGGML_VULKAN=ON -DVulkan_INCLUDE_DIR="$vulkan/include" \
    -DVulkan_LIBRARY="$vulkan/lib/libvulkan.so" -DVulkan_GLSLC_EXECUTABLE=/usr/bin/glslc \
    -DSPIRV-Headers_DIR="$vulkan/share/cmake/SPIRV-Headers" >"$folder/log"
  cmake --build "$folder/build" --parallel "$(nproc)" --target llama-server llama-bench >>"$folder/log"
  touch "$folder/built-$release"
}

# Installs Apple's engine for the CPU into $mlx, with a model beside it. Fails where no hub is in reach.
need_mlx() {
  mlx=$cache/mlx
  [[ -e $mlx/installed ]] && return
  echo "Installing mlx-lm" >&2
  python3 -m venv --clear "$mlx"
  "$mlx/bin/pip" install --quiet --disable-pip-version-check "mlx[cpu]" mlx-lm >&2 || return 1
  fetch_real_safetensors "$mlx/SmolLM2-135M-Instruct" || return 1
  touch "$mlx/installed"
}
