import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs HDFS on loopback in the folder given, prints its port, and stops when standard input closes. */
public class MiniCluster {
    public static void main(String[] args) throws Exception {
        Configuration conf = new Configuration();
        for (String key : new String[] {
            "dfs.namenode.rpc-bind-host", "dfs.namenode.http-bind-host", "dfs.namenode.servicerpc-bind-host", "dfs.datanode.hostname"
        }) {
            conf.set(key, "127.0.0.1");
        }
        for (String key : new String[] {
            "dfs.namenode.http-address", "dfs.datanode.address", "dfs.datanode.http.address", "dfs.datanode.ipc.address"
        }) {
            conf.set(key, "127.0.0.1:0");
        }
        conf.setLong("dfs.blocksize", 1 << 20); // so that small files span blocks
        MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File(args[0])).numDataNodes(1).build();
        cluster.waitActive();
        System.out.println("port " + cluster.getNameNodePort());
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }
}
