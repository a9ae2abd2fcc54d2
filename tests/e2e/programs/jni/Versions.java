public class Versions {
    static native String read();

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        System.out.println(read());
    }
}
