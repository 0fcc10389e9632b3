package sluice;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** Keeps the worker programs of a TaskManager, by their hashes. */
final class Worker {
  private static final String PREFIX = "sluice-worker-";
  private static final long UNUSED_MILLIS = TimeUnit.DAYS.toMillis(1);

  private Worker() {}

  /** Returns the program, which it takes from the jar unless an earlier job has left it in the folder. */
  static Path install(Path folder, String hash) throws IOException {
    Path program = folder.resolve(PREFIX + hash);
    // Each job has classes of its own, but an interned string is one object for them all.
    synchronized (PREFIX.intern()) {
      if (program.toFile().setLastModified(System.currentTimeMillis())) {
        return program;
      }
      removeUnused(folder);
      Path partial = folder.resolve(PREFIX + "partial");
      try (InputStream content = Stage.resource("worker")) {
        if (content == null) {
          throw new SuppressRestartsException(new IOException("sluice-no-worker:"));
        }
        Files.copy(content, partial, StandardCopyOption.REPLACE_EXISTING);
      }
      partial.toFile().setExecutable(true);
      return Files.move(partial, program, StandardCopyOption.ATOMIC_MOVE);
    }
  }

  private static void removeUnused(Path folder) {
    for (File file : folder.toFile().listFiles((parent, name) -> name.startsWith(PREFIX))) {
      if (System.currentTimeMillis() - file.lastModified() > UNUSED_MILLIS) {
        file.delete();
      }
    }
  }
}
