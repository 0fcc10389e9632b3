package sluice;

import org.apache.flink.api.common.accumulators.Accumulator;

/** What one subtask tells the client. Flink keeps only that of the attempt that counts. */
final class Report implements Accumulator<String, String> {
  private String text;

  Report(String text) {
    this.text = text;
  }

  @Override
  public void add(String value) {
    text = value;
  }

  @Override
  public String getLocalValue() {
    return text;
  }

  @Override
  public void resetLocal() {
    text = "";
  }

  @Override
  public void merge(Accumulator<String, String> other) {
    text = other.getLocalValue();
  }

  @Override
  public Report clone() {
    return new Report(text);
  }
}
