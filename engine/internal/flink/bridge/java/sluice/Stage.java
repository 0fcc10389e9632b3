package sluice;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.taskmanager.TaskManagerRuntimeInfo;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.FileUtils;

/**
 * Runs the worker once, on all the blocks of one subtask.
 *
 * <p>They talk through the files of a private folder, which the Go package describes. So what the
 * user's code prints cannot mix with the rows, and the task never blocks where a cancel cannot reach it.
 */
final class Stage extends AbstractStreamOperator<byte[]> implements OneInputStreamOperator<byte[], byte[]>, BoundedOneInput {
  private static final int FAILED_FOR_GOOD = 11;
  private static final int BUFFER = 1 << 16;

  private final String workerHash;
  private final int number;
  private final boolean cachedFiles;
  private final int retries;

  private transient TaskManagerRuntimeInfo taskManager;
  private transient TaskInfo task;
  private transient Path folder;
  private transient DataOutputStream input;
  private transient Process process;

  Stage(String workerHash, int number, boolean cachedFiles, int retries) {
    this.workerHash = workerHash;
    this.number = number;
    this.cachedFiles = cachedFiles;
    this.retries = retries;
  }

  @Override
  public void open() throws Exception {
    taskManager = getContainingTask().getEnvironment().getTaskManagerInfo();
    task = getRuntimeContext().getTaskInfo();
    folder = Files.createTempDirectory(taskManager.getTmpWorkingDirectory().toPath().toAbsolutePath(), "sluice-task-");
    input = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(folder.resolve("input")), BUFFER));
    try (InputStream rows = resource("rows/" + name())) {
      if (rows != null) {
        rows.transferTo(input);
      }
    }
  }

  @Override
  public void processElement(StreamRecord<byte[]> block) throws IOException {
    input.writeInt(block.getValue().length);
    input.write(block.getValue());
  }

  @Override
  public void endInput() throws Exception {
    input.close();
    extract("work");
    if (cachedFiles) {
      extract("files");
    }
    int status = runWorker();
    if (status != 0 || !Files.exists(folder.resolve("report"))) {
      IOException failure = new IOException(describeFailure(status));
      throw status == FAILED_FOR_GOOD || task.getAttemptNumber() >= retries ? new SuppressRestartsException(failure) : failure;
    }
    emit();
    getRuntimeContext().addAccumulator(name(), new Report(encoded("report")));
  }

  private String describeFailure(int status) throws IOException {
    if (Files.exists(folder.resolve("failure"))) {
      return "sluice-failure:" + encoded("failure") + ":";
    }
    try (InputStream log = Files.newInputStream(folder.resolve("log"))) {
      return "sluice-crash:" + status + ":" + Base64.getEncoder().encodeToString(log.readNBytes(BUFFER)) + ":";
    }
  }

  private int runWorker() throws IOException, InterruptedException {
    ProcessBuilder command = new ProcessBuilder(
        Worker.install(folder.getParent(), workerHash).toString(), "worker", folder.toString(),
        Integer.toString(number), Integer.toString(task.getIndexOfThisSubtask()), Integer.toString(task.getAttemptNumber()),
        taskManager.getConfiguration().get(TaskManagerOptions.NUM_TASK_SLOTS).toString());
    command.directory(folder.toFile()).redirectErrorStream(true).redirectOutput(folder.resolve("log").toFile());
    command.environment().put("TMPDIR", folder.toString());
    try {
      // Its standard input stays open, and it exits when that closes: also if this process is killed.
      process = command.start();
    } catch (IOException e) {
      throw new SuppressRestartsException(new IOException("sluice-cannot-start:" + e.getMessage()));
    }
    return process.waitFor();
  }

  private void emit() throws IOException {
    StreamRecord<byte[]> record = new StreamRecord<>(null);
    try (DataInputStream blocks = new DataInputStream(new BufferedInputStream(Files.newInputStream(folder.resolve("output")), BUFFER))) {
      for (int to = blocks.readInt(); to >= 0; to = blocks.readInt()) {
        byte[] block = new byte[blocks.readInt()];
        blocks.readFully(block);
        output.collect(Bridge.output(to), record.replace(block));
      }
    }
  }

  @Override
  public void close() throws Exception {
    if (process != null && process.isAlive()) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly().onExit().join();
    }
    if (input != null) {
      input.close();
    }
    if (folder != null) {
      FileUtils.deleteDirectoryQuietly(folder.toFile());
    }
    super.close();
  }

  private String name() {
    return number + "/" + task.getIndexOfThisSubtask();
  }

  static InputStream resource(String name) {
    return Stage.class.getResourceAsStream("/job/" + name);
  }

  private void extract(String name) throws IOException {
    try (InputStream content = resource(name)) {
      Files.copy(content, folder.resolve(name));
    }
  }

  private String encoded(String file) throws IOException {
    return Base64.getEncoder().encodeToString(Files.readAllBytes(folder.resolve(file)));
  }
}
