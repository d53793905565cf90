#pragma once

#include "view/chart.hpp"
#include "view/table.hpp"

namespace tokdyno {

// What a page of the site or the board shows. Every text is plain, and every href counts from the site's root.

struct Link {
  std::string text;
  std::string href;
  bool current = false;
};
BOOST_DESCRIBE_STRUCT(Link, (), (text, href, current))

struct Cell {
  std::string text;
  std::string href;
  std::string detail;  // under the text
  Strings tags;
  Figure sort;  // the figure itself
  Figure bar;   // in percent of the cell
  bool marked = false;
};
BOOST_DESCRIBE_STRUCT(Cell, (), (text, href, detail, tags, sort, bar, marked))
Cell figure_cell(const Figure& value);

struct Column {
  std::string label;
  std::string unit;
  bool numeric = false;
  bool ascending = true;  // when it is first sorted by
  bool filter = false;    // it gets a list of its values to choose from
  bool names_row = false;
};
BOOST_DESCRIBE_STRUCT(Column, (), (label, unit, numeric, ascending, filter, names_row))

struct Grid {
  std::string caption;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  bool sortable = false;

  // Drops the columns in which no cell has anything to say.
  void drop_empty_columns();
  // Gives a column's cells bars, in proportion to their figures.
  void add_bars(std::size_t column);
};
Grid grid_of(const Table& table, std::string caption);

struct Card {
  std::string label;
  std::string figure;
  std::string unit;
  Link subject;
  std::string detail;
  Strings tags;
};
BOOST_DESCRIBE_STRUCT(Card, (), (label, figure, unit, subject, detail, tags))

struct Field {
  std::string name;
  std::string text;
  std::string state;  // "pass", "warn", "fail", "unknown", or "differs"
};
BOOST_DESCRIBE_STRUCT(Field, (), (name, text, state))

// Its parts are shown in this order. One with nothing but a heading and a note is left out.
struct Section {
  std::string heading;
  std::string note;
  std::string form;  // a template of web/pages
  json::object form_data;
  std::vector<Card> cards;
  std::vector<Chart> charts;
  std::vector<Grid> grids;
  std::string command;
  std::vector<Field> fields;
  Strings paragraphs;
  std::vector<Link> links;
  bool folded = false;
};

struct Page {
  std::string path;
  std::string title;
  std::string lead;
  Link parent;
  Field verdict;
  Strings tags;
  std::vector<Section> sections;
  std::string part;   // a template of web/pages, shown before the sections
  json::object data;  // what `part` is filled with
};

// What all the pages of one site share.
struct Frame {
  std::string name;
  std::vector<Link> menu;
  std::string footer;
};

std::string render_page(const Frame& frame, const Page& page);
// The files under assets/ that every page needs, by name.
std::map<std::string, std::string_view> page_assets();

}  // namespace tokdyno
