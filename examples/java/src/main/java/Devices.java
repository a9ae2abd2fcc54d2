import jcuda.runtime.JCuda;

public class Devices {
    public static void main(String[] arguments) {
        JCuda.setExceptionsEnabled(true);
        int[] count = new int[1];
        JCuda.cudaGetDeviceCount(count);
        System.out.println(count[0] + " GPUs");
    }
}
