#pragma once

#include "board/store.hpp"
#include "net/url.hpp"
#include "site/page.hpp"

namespace tokdyno {

// The board's pages. The page of a run or a GPU is null if the board does not know that run or GPU.
Page ranking_page(Store& store, const RigTests& tests, const Query& query);
std::optional<Page> board_run_page(Store& store, std::int64_t id);
Page gpus_page(Store& store);
std::optional<Page> gpu_page(Store& store, const RigTests& tests, const std::string& card, const Query& query);
Page join_page(const RigTests& tests);
Page about_page(const RigTests& tests);

Strings tags_of(const BoardRun& run);
// Names the run's GPUs, as in "2 × RTX 3090".
std::string cards_of(const BoardRun& run);

}  // namespace tokdyno
