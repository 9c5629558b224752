<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="0" errors="0" skipped="0" name="bbh-robust">
  <testsuite tests="5" failures="0" errors="0" skipped="0" name="bbh-robust" timestamp="2026-12-25T11:44:41+00:00">
    <properties>
      <property name="signature" value="dataset:fresh | revision:v1-seed0-difficulty0 | prompt:zero-shot | decoding:device=&quot;cpu&quot;, dtype=&quot;bfloat16&quot;, scoring=&quot;likelihood&quot; | seed:0 | rate:0.1 | protect:readable | variants:1 | samples:1 | extractor:auto | metric:exact | expected:gold | version:0.1.0" />
      <property name="dataset" value="fresh" />
      <property name="revision" value="v1-seed0-difficulty0" />
      <property name="prompt" value="zero-shot" />
      <property name="decoding" value="device=&quot;cpu&quot;, dtype=&quot;bfloat16&quot;, scoring=&quot;likelihood&quot;" />
      <property name="seed" value="0" />
      <property name="rate" value="0.1" />
      <property name="protect" value="readable" />
      <property name="variants" value="1" />
      <property name="samples" value="1" />
      <property name="extractor" value="auto" />
      <property name="metric" value="exact" />
      <property name="expected" value="gold" />
      <property name="version" value="0.1.0" />
      <property name="notice" value="These are not BBH scores: the cases were generated, from seed 0 at difficulty 0." />
    </properties>
    <testcase classname="hf:google/flan-t5-base" name="original">
      <system-out>passes 97.2% of 180 cases</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="add_typo">
      <system-out>passes 67.2% of 180 cases; drop 30.0 points (95% interval 22.6 to 36.8), significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="dyslexia_word_swap">
      <system-out>passes 81.7% of 180 cases; drop 15.6 points (95% interval 9.2 to 21.5), significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="add_abbreviation">
      <system-out>passes 82.8% of 180 cases; drop 14.4 points (95% interval 8.5 to 20.1), significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="add_ocr_typo">
      <system-out>passes 80.6% of 180 cases; drop 16.7 points (95% interval 10.2 to 22.8), significant</system-out>
    </testcase>
    <system-out>hf:google/flan-t5-base loses 30.0 points under add_typo.
It passes 97.2% of 180 cases as written; the drop's 95% interval is 22.6 to 36.8, and 4 of 4 drops are significant.
These are not BBH scores: the cases were generated, from seed 0 at difficulty 0.
Too few cases a task: within one, this run could have detected only a drop of 32 points in hf:google/flan-t5-base. Raise --limit, or add cases.</system-out>
  </testsuite>
</testsuites>
