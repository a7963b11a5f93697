// JDK 17+. Reads, with a timeout, from a server of its own that sends nothing. Prints "port N" and "ready".
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

public class TimedRead {
    public static void main(String[] args) throws Exception {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort())) {
            client.setSoTimeout(3_600_000);
            System.out.println("port " + server.getLocalPort());
            System.out.println("ready");
            client.getInputStream().read();
        }
    }
}
