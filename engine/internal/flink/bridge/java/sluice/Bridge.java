package sluice;

import java.io.InputStream;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.CacheTransformation;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.util.AbstractID;
import org.apache.flink.util.OutputTag;
import org.apache.flink.util.StringUtils;

/**
 * Submits the graph of stages that its jar holds as a batch job.
 *
 * <p>A record is a block of bytes that only the workers can read, but for its first four, which
 * name the subtask that it is for. It uses only what Flink 1.20 and 2.x have in common.
 */
public final class Bridge {
  static final TypeInformation<byte[]> BLOCKS = PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

  private final StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
  private final List<SingleOutputStreamOperator<byte[]>> stages = new ArrayList<>();

  private Bridge() {}

  public static void main(String[] args) throws Exception {
    try (InputStream graph = Bridge.class.getResourceAsStream("/job/graph.json")) {
      new Bridge().submit(new ObjectMapper().readTree(graph));
    }
  }

  /** Names an output of a stage. */
  static OutputTag<byte[]> output(int number) {
    return new OutputTag<>(Integer.toString(number), BLOCKS);
  }

  private void submit(JsonNode graph) throws Exception {
    env.setRuntimeMode(RuntimeExecutionMode.BATCH);
    env.getConfig().enableObjectReuse();
    for (JsonNode stage : graph.get("stages")) {
      addStage(stage, graph.get("worker").asText(), graph.get("retries").asInt());
    }
    env.executeAsync(graph.get("name").asText());
  }

  private void addStage(JsonNode stage, String worker, int retries) throws ReflectiveOperationException {
    int parallelism = stage.get("parallelism").asInt();
    DataStream<byte[]> inputs = null;
    for (JsonNode input : stage.path("inputs")) {
      inputs = inputs == null ? connect(input) : inputs.union(connect(input));
    }
    Stage operator = new Stage(worker, stages.size(), stage.path("cachedFiles").asBoolean(), retries);
    SingleOutputStreamOperator<byte[]> added =
        (inputs == null ? nothing(parallelism) : inputs)
            .transform(stage.get("name").asText(), BLOCKS, operator)
            .setParallelism(parallelism);
    ((PhysicalTransformation<?>) added.getTransformation()).setChainingStrategy(ChainingStrategy.ALWAYS);
    stages.add(added);
    for (JsonNode keep : stage.path("keeps")) {
      DataStream<byte[]> blocks =
          added.getSideOutput(output(keep.get("output").asInt()))
              .map(block -> block, BLOCKS).name("keep").setParallelism(parallelism);
      env.addOperator(dataSet(blocks, keep.get("dataSet").asText()));
    }
  }

  private DataStream<byte[]> connect(JsonNode input) throws ReflectiveOperationException {
    DataStream<byte[]> blocks;
    if (input.has("dataSet")) {
      CacheTransformation<byte[]> kept = dataSet(nothing(input.get("parts").asInt()), input.get("dataSet").asText());
      kept.setCached(true);
      blocks = new DataStream<>(env, kept);
    } else {
      blocks = stages.get(input.get("stage").asInt()).getSideOutput(output(input.get("output").asInt()));
    }
    return input.path("broadcast").asBoolean() ? blocks.broadcast() : blocks.partitionCustom(new ToTarget(), new ToTarget());
  }

  /** Returns a stream that only ends. */
  private DataStream<byte[]> nothing(int parallelism) {
    return env.fromSequence(1, parallelism).name("start").setParallelism(parallelism)
        .<byte[]>flatMap((number, out) -> {}, BLOCKS).name("start").setParallelism(parallelism);
  }

  /** Ties blocks to a data set that outlives the job. DataStream.cache cannot be given its id. */
  private static CacheTransformation<byte[]> dataSet(DataStream<byte[]> blocks, String id) throws ReflectiveOperationException {
    CacheTransformation<byte[]> cache = new CacheTransformation<>(blocks.getTransformation(), "kept rows");
    Field field = CacheTransformation.class.getDeclaredField("datasetId");
    field.setAccessible(true);
    field.set(cache, new AbstractID(StringUtils.hexStringToByte(id)));
    return cache;
  }

  private static final class ToTarget implements KeySelector<byte[], Integer>, Partitioner<Integer> {
    @Override
    public Integer getKey(byte[] block) {
      return ByteBuffer.wrap(block).getInt();
    }

    @Override
    public int partition(Integer target, int partitions) {
      return target;
    }
  }
}
