// What data/lab.js holds. src/site/interactive.cpp writes it.
export interface Measure {
  key: string;
  label: string;
  unit: string;
  higher: boolean;
}

export interface Fact {
  group: string;
  label: string;
  text: string;
  value: number | null;
}

export interface Config {
  id: string;
  name: string;
  href: string;
  machine: string;
  tags: string[];
  figures: Record<string, { value: number; low: number | null; high: number | null }>;
  texts: Record<string, string>;
  facts: Fact[];
}

declare global {
  interface Window {
    lab: { measures: Measure[]; configs: Config[]; paired: Record<string, Record<string, string>> };
  }
}
